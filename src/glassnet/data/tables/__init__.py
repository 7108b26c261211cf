"""Tables as people save them: sheets, cells and rows."""
