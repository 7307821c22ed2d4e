// A C interface to one Verilated design. ports.inc has a line PORT(name) for each port.
#include <cstddef>
#include <cstdint>

#include "Vtop.h"
#include "verilated.h"
#if VM_TRACE
#include "verilated_vcd_c.h"
#endif

namespace {
struct Instance {
    VerilatedContext context;
    Vtop* top = nullptr;
#if VM_TRACE
    VerilatedVcdC wave;
#endif
};
}  // namespace

#define EXPORT extern "C" __attribute__((visibility("default")))

// Returns null if the waveform cannot be written.
EXPORT Instance* phaze_new(const char* wave) {
    auto* instance = new Instance;
    instance->context.threads(1);
    instance->context.traceEverOn(VM_TRACE);
    instance->top = new Vtop{&instance->context};
#if VM_TRACE
    instance->top->trace(&instance->wave, 99);
    instance->wave.open(wave);
    if (!instance->wave.isOpen()) return nullptr;
#endif
    return instance;
}

EXPORT void* phaze_port(Instance* instance, std::size_t index, std::size_t* bytes) {
#define PORT(name)                            \
    if (index-- == 0) {                       \
        *bytes = sizeof instance->top->name;  \
        return &instance->top->name;          \
    }
#include "ports.inc"
    return nullptr;
}

EXPORT void phaze_eval(Instance* instance) {
    instance->top->eval();
#if VM_TRACE
    instance->wave.dump(instance->context.time());
    instance->context.timeInc(1);
#endif
}

EXPORT void phaze_delete(Instance* instance) {
    Verilated::threadContextp(&instance->context);
    instance->top->final();
#if VM_TRACE
    instance->wave.close();
#endif
    delete instance->top;
    delete instance;
}
