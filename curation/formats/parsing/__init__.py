"""Label files as JSON, XML, YAML and CSV, whatever their format."""
