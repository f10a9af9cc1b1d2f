package cmd

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestAMomentIsReadInTheLocalZone(t *testing.T) {
	now := time.Date(2027, 3, 1, 22, 0, 0, 0, time.FixedZone("CST", 8*60*60))
	for text, want := range map[string]string{
		"90m": "2027-03-01T23:30:00+08:00", "23:00": "2027-03-01T23:00:00+08:00", "6:30": "2027-03-02T06:30:00+08:00",
		"2027-03-05 08:00": "2027-03-05T08:00:00+08:00", "2027-03-05T08:00:00Z": "2027-03-05T08:00:00Z",
	} {
		at, err := parseMoment(text, now)
		require.NoError(t, err)
		require.Equal(t, want, at.Format(time.RFC3339))
	}
	for _, text := range []string{"", "8", "-1h", "03/05/2027", "25:00"} {
		_, err := parseMoment(text, now)
		require.Error(t, err, text)
	}
}
