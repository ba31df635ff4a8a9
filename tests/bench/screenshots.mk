.PHONY: screenshots
screenshots: all
	$(RUN_PYTHON) tests/bench/screenshots.py docs/images
