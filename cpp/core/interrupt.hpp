// Lets the host cancel work that cannot be split into short blocks, such as growing one large tree.
#pragma once

namespace noisecore {

// The hook cancels the work by throwing.
void set_interrupt_hook(void (*hook)());

// Calls the hook at most ten times a second per thread; otherwise costs one clock reading.
void poll_interrupt();

}  // namespace noisecore
