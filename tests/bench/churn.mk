.PHONY: soak-memory

soak-memory: all
	$(RUN_PYTHON) tests/bench/bench_churn.py --seconds 1800 --rate 20 --limit-kb 1024
