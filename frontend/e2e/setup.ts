import { execFileSync, spawn } from 'node:child_process'
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { firstLine } from './server.ts'

/** Serves the scripted model, the only part of these tests that is not the real thing. */
export default async function serveModel() {
  const folder = mkdtempSync(join(tmpdir(), 'kaiwu-model-'))
  const binary = join(folder, 'modelserver')
  execFileSync('go', ['build', '-o', binary, './internal/modelserver'], { cwd: '..', stdio: 'inherit' })
  const model = spawn(binary, { env: {}, stdio: ['ignore', 'pipe', 'inherit'] })
  process.env.SCRIPTED_MODEL_URL = await firstLine(model)
  return () => {
    model.kill()
    rmSync(folder, { recursive: true })
  }
}
