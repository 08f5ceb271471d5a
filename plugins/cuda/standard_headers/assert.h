// <assert.h> and <cassert>. NVRTC has assert built in, so the header only has to exist.
