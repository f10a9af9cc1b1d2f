package rig

import (
	"sync/atomic"
	"time"
)

// Clock runs like the real one, and can jump ahead as after a sleep.
type Clock struct{ ahead atomic.Int64 }

// Now is for InProcess.
func (c *Clock) Now() time.Time { return time.Now().Add(time.Duration(c.ahead.Load())) }

// Advance jumps ahead.
func (c *Clock) Advance(by time.Duration) { c.ahead.Add(int64(by)) }
