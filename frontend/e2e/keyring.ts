import { execFileSync, spawn, type ChildProcess } from 'node:child_process'
import { once } from 'node:events'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { firstLine } from './server.ts'

const SERVICE = ['--dest=org.freedesktop.secrets', '/org/freedesktop/secrets']

/** A session bus that can start nothing by itself, and a real gnome-keyring to run on it. */
export async function startBus(folder: string) {
  const config = join(folder, 'bus.conf')
  writeFileSync(
    config,
    `<busconfig><type>session</type><listen>unix:dir=${folder}</listen><policy context="default">
    <allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy></busconfig>`,
  )
  const { PATH } = process.env
  const bus = spawn('dbus-daemon', ['--nofork', '--print-address', '--config-file', config], { env: { PATH } })
  const address = await firstLine(bus)
  const env = { PATH, HOME: folder, XDG_RUNTIME_DIR: folder, DBUS_SESSION_BUS_ADDRESS: address }
  let keyring: ChildProcess | undefined
  return {
    address,
    /** Starts the keyring anew, as logging in does. */
    async unlock() {
      if (keyring?.kill()) await once(keyring, 'exit')
      keyring = spawn('gnome-keyring-daemon', ['--foreground', '--unlock', '--components=secrets'], { env })
      keyring.stdin?.end('password')
    },
    lock() {
      const call = ['org.freedesktop.Secret.Service.Lock', 'array:objpath:/org/freedesktop/secrets/collection/login']
      execFileSync('dbus-send', ['--session', '--print-reply', ...SERVICE, ...call], { env })
    },
    stop: () => [keyring, bus].forEach((child) => child?.kill()),
  }
}
