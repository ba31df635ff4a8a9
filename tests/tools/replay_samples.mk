# The replay steps in between the collector's own parts.
$(BUILD)/tests/tools/replay_samples: private LINK += -Wl,--wrap=perf_record_report,--wrap=sources_drain
