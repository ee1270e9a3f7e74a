"""What every other package uses: arrays, angles, places, settings, files and advice."""
