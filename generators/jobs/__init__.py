"""Runs jobs on local cores or a Dask cluster, into folders that outlast a crash."""
