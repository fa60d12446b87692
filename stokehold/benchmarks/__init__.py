"""How fast each part is. Each module has `run(data, small)`, which `stokehold benchmark` calls."""
