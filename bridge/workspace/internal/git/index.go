package git

import (
	"bytes"
	"encoding/binary"
	"errors"
)

// Stamp changes whenever a file is written, replaced or moved. Unlike the
// modification time, no program can set it.
type Stamp struct {
	Changed int64 // The ctime in nanoseconds.
	Inode   uint32
}

// IndexEntry is one file of a git index.
type IndexEntry struct {
	Path      string
	ID        []byte
	Stamp     Stamp
	Submodule bool
}

var errIndex = errors.New("not a git index of version 2 to 4")

// ParseIndex reads the entries of an index file (see gitformat-index). An
// agent's index is read here because git's own reader trusts its input.
func ParseIndex(data []byte, format Format) ([]IndexEntry, error) {
	const header, statData, extendedFlag, maxPath, maxPaths = 12, 40, 0x4000, 4096, 1 << 30
	if len(data) < header || string(data[:4]) != "DIRC" {
		return nil, errIndex
	}
	number := binary.BigEndian.Uint32
	version, count, flagsAt := number(data[4:]), int(number(data[8:])), statData+format.hash().Size()
	if version < 2 || version > 4 || count > len(data)/flagsAt {
		return nil, errIndex
	}
	entries := make([]IndexEntry, 0, count)
	path, total := "", 0
	for data = data[header:]; len(entries) < count; {
		at := flagsAt + 2
		if len(data) < at+2 {
			return nil, errIndex
		}
		if binary.BigEndian.Uint16(data[flagsAt:])&extendedFlag != 0 {
			at += 2
		}
		dropped := len(path)
		if version == 4 {
			dropped, at = readOffset(data, at)
		}
		length := bytes.IndexByte(data[at:], 0)
		if length < 0 || dropped > len(path) {
			return nil, errIndex
		}
		path = path[:len(path)-dropped] + string(data[at:at+length])
		end := at + length + 1
		if version < 4 {
			end = (end + 7) &^ 7
		}
		if total += len(path); end > len(data) || len(path) > maxPath || total > maxPaths {
			return nil, errIndex
		}
		entries = append(entries, IndexEntry{
			Path: path, ID: data[statData:flagsAt], Submodule: number(data[24:]) == 0o160000,
			Stamp: Stamp{int64(number(data))*1e9 + int64(number(data[4:])), number(data[20:])},
		})
		data = data[end:]
	}
	return entries, nil
}

// readOffset reads git's variable-length number, as far as a path can need it.
func readOffset(data []byte, at int) (value, next int) {
	for next = at; next < min(len(data), at+3); value = (value + 1) << 7 {
		value |= int(data[next] & 0x7f)
		if next++; data[next-1] < 0x80 {
			break
		}
	}
	return value, next
}
