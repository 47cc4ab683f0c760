// Package js holds the browser client, for the service to serve.
package js

import _ "embed" // for Module

// Module is the source of the ES module dibs.js.
//
//go:embed dibs.js
var Module string
