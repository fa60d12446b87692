"""Review in Label Studio: its server, and the tasks that are sent to it and pulled back."""
