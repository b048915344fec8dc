# make build/tests/replay    for tools/bench replay

$(BUILD)/tests/replay: $(addprefix $(BUILD)/obj/,tests/replay/replay.o tests/replay/capture.o \
		module/ring.o) $(CORE)
	@mkdir -p $(@D)
	$(LINK) -o $@ $^ $(LIBRARIES) $(LDLIBS)
