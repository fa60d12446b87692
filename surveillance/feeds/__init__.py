"""Where frames come from: addresses, files, streams and webcams."""
