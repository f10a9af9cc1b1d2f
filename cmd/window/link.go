package window

import (
	"fmt"
	"regexp"
	"strconv"
)

// ParseLink returns the Quest that a link names. Any web page can open one, so
// a number is all that a link can carry.
func ParseLink(link string) (questID int64, err error) {
	match := regexp.MustCompile(`^(?i:kaiwu)://quest/([1-9][0-9]{0,14})/?$`).FindStringSubmatch(link)
	if match == nil {
		return 0, fmt.Errorf("%.80q is not a link to a Quest, such as kaiwu://quest/7", link)
	}
	return strconv.ParseInt(match[1], 10, 64)
}
