"""reports/index.html: one file that opens offline."""
