package store

import "strings"

// conditions builds a WHERE clause whose values all travel as arguments.
type conditions struct {
	parts []string
	args  []any
}

func (c *conditions) add(applies bool, condition string, args ...any) {
	if applies {
		c.parts = append(c.parts, condition)
		c.args = append(c.args, args...)
	}
}

// in adds nothing for an empty list.
func (c *conditions) in(column string, values []string) {
	if len(values) == 0 {
		return
	}
	c.parts = append(c.parts, column+` IN (?`+strings.Repeat(`, ?`, len(values)-1)+`)`)
	for _, value := range values {
		c.args = append(c.args, value)
	}
}

func (c *conditions) clause() string {
	if len(c.parts) == 0 {
		return ""
	}
	return ` WHERE ` + strings.Join(c.parts, ` AND `)
}
