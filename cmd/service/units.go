package service

import (
	"fmt"
	"strings"
)

const (
	socketUnit  = "kaiwu.socket"
	serviceUnit = "kaiwu.service"
)

const socketTemplate = `[Unit]
Description=KAIWU's API sockets

[Socket]
ListenStream=%s
ListenStream=%s
SocketMode=0600
DirectoryMode=0700
RemoveOnStop=yes

[Install]
WantedBy=sockets.target
`

const serviceTemplate = `[Unit]
Description=KAIWU, a workbench for coding agents
Requires=kaiwu.socket
After=kaiwu.socket

[Service]
Type=notify
ExecStart="%s"
Environment="KAIWU_HOME=%s"
SyslogIdentifier=kaiwu
WatchdogSec=60
Restart=on-failure
RestartSec=1
# Attempts have scopes of their own, but a merge under way must finish too.
KillMode=process

[Install]
WantedBy=default.target
`

// units returns the content of each unit file by its name.
func units(c Config) map[string]string {
	literal := strings.NewReplacer("%", "%%").Replace
	return map[string]string{
		socketUnit:  fmt.Sprintf(socketTemplate, literal(c.Addr), literal(c.Home.Socket())),
		serviceUnit: fmt.Sprintf(serviceTemplate, literal(strings.Join(c.arguments(), `" "`)), literal(string(c.Home))),
	}
}
