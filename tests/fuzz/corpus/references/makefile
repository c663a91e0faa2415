make -C . -f Makefile a
A := x $(shell sh ${B}/a.sh) # c
B != ls
a: C = 1
include *.mk
define run
python3 -m $(1)
endef
%.c: b | c ; $< $^
a:: b.c
	@$(call run,x) \
	$(MAKE) b
