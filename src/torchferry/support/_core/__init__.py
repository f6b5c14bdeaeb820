"""What every operation builds on: dtypes, devices, views, random draws and errors."""
