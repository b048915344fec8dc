# SPDX-License-Identifier: GPL-2.0
obj-m := ksampler.o
ksampler-y := $(addprefix module/, main.o device.o session.o sampler.o sample.o ring.o targets.o \
	timer_sampler.o user_stack.o user_memory_x86.o waits.o wait_sampler.o waker.o \
	compat/hotplug.o compat/registers_x86.o compat/tick.o compat/tracepoint.o)

ccflags-y := -I$(src)/module -I$(obj) -DKSAMPLER_VERSION='"$(shell cat $(src)/VERSION)"'
clean-files := probes.h

# The probes are compiled with the flags of the module's own files.
$(addprefix $(obj)/,$(ksampler-y)): $(obj)/probes.h
$(obj)/probes.h: $(src)/module/compat/probe.sh FORCE
	$(Q)sh $< $@ $(CC) $(NOSTDINC_FLAGS) $(LINUXINCLUDE) $(KBUILD_CPPFLAGS) $(KBUILD_CFLAGS)
