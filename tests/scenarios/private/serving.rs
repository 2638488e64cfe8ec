//! The MCP server and crews do nothing for whoever was not asked.
