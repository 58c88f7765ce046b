//! A Model Context Protocol server runtime.
