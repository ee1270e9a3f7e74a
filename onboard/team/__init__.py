"""Several aircraft that share their looks at one target."""
