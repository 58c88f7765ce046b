//! The attributes and derive of mcplet.
