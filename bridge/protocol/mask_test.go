package protocol_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"kaiwu/bridge/protocol"
)

const (
	maskedKey = "sk-proj/Zm9v+YmFy=<secret>&0123456789"
	// innerKey lies inside maskedKey, and repeatedKey overlaps itself.
	innerKey    = "Zm9v+YmFy"
	repeatedKey = "abababab"
	maskedToken = "kaiwu_ABCDEFGHIJKLMNOPQRSTUVWXYZ"
)

var threeKeys = protocol.Masker{}.With(maskedKey).With(innerKey).With(repeatedKey)

func maskInChunks(t *testing.T, text []byte, size int) string {
	var out bytes.Buffer
	writer := threeKeys.Writer(&out)
	for chunk := range slices.Chunk(text, size) {
		_, err := writer.Write(chunk)
		require.NoError(t, err)
	}
	require.NoError(t, writer.Close())
	return out.String()
}

func inJSON(text string) string {
	quoted, _ := json.Marshal(text)
	return strings.ReplaceAll(string(quoted[1:len(quoted)-1]), "/", `\/`)
}

func inEscapes(text string) (escaped string) {
	for _, r := range text {
		escaped += fmt.Sprintf(`\u%04X`, r)
	}
	return escaped
}

func TestASecretIsMaskedInEverySpellingAndChunking(t *testing.T) {
	t.Parallel()
	filler := strings.Repeat("100% 开物 ", 100)
	for _, secret := range []string{maskedKey, innerKey, maskedToken} {
		for _, spelled := range []string{secret, inJSON(secret), inJSON(inJSON(inJSON(secret))), inEscapes(secret), inJSON(inEscapes(secret)), url.QueryEscape(secret)} {
			text, want := filler+spelled+filler+spelled, filler+protocol.Masked+filler+protocol.Masked
			require.True(t, threeKeys.Contains([]byte(text)), spelled)
			require.Equal(t, want, threeKeys.MaskString(text))
			for _, size := range []int{1, 7, 64, 1000} {
				require.Equal(t, want, maskInChunks(t, []byte(text), size), "%s in chunks of %d", spelled, size)
			}
		}
	}
}

func TestTextWithNoSecretStaysAsItIs(t *testing.T) {
	t.Parallel()
	text := `sk-proj\/ 50%2F \u003d \\ kaiwu_short local` + "\xff"
	require.Equal(t, text, threeKeys.With("local").MaskString(text))
}

func TestAStreamOfOneEndlessSecretIsNotHeldBack(t *testing.T) {
	t.Parallel()
	var out bytes.Buffer
	writer := threeKeys.Writer(&out)
	_, err := writer.Write(bytes.Repeat([]byte("ab"), 5000))
	require.NoError(t, err)
	require.Equal(t, protocol.Masked, out.String())
	require.NoError(t, writer.Close())
	require.Equal(t, protocol.Masked, out.String())
}

func FuzzNoSecretSurvivesMasking(f *testing.F) {
	f.Add("before ", " after\n", uint8(0), uint8(3))
	f.Add(`\\\`, `abababab%4`, uint8(5), uint8(1))
	f.Add(strings.Repeat("x", 800), innerKey+strings.Repeat("y", 800), uint8(8), uint8(200))
	f.Fuzz(func(t *testing.T, before, after string, choice, size uint8) {
		secret := []string{maskedKey, innerKey, repeatedKey, maskedToken}[choice%4]
		spelled := []string{secret, inJSON(secret), inEscapes(secret), url.QueryEscape(secret)}[choice/4%4]
		text := before + " " + spelled + after
		whole := threeKeys.MaskString(text)
		for _, masked := range []string{whole, maskInChunks(t, []byte(text), int(size)+1)} {
			require.Contains(t, masked, protocol.Masked)
			require.NotContains(t, masked, secret)
		}
		if !strings.ContainsAny(before+after, `\%`) {
			require.NotContains(t, whole, spelled)
			require.Equal(t, whole, maskInChunks(t, []byte(text), int(size)+1))
		}
		require.True(t, json.Valid(threeKeys.Mask([]byte(`"`+inJSON(before)+" "+inJSON(spelled+after)+`"`))))
	})
}
