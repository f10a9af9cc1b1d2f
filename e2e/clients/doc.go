// Package clients tests the API as other people's programs use it: by curl, by
// a generated client, and from Neovim.
package clients
