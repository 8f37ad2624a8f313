package dev.isomer.compiler.opencl;

import dev.isomer.compiler.gpu.Device;
import dev.isomer.compiler.gpu.Signature;
import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.ref.Cleaner;
import java.lang.ref.Reference;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;

/** A compiled program, with a kernel for each phase. */
final class OpenClProgram implements Device.Kernels {
    private static final Cleaner CLEANER = Cleaner.create();
    private static final int BUILD_LOG = 0x1183;
    private static final int KERNEL_WORK_GROUP_SIZE = 0x11b0;
    private static final int LOG_CHARACTERS = 4000;

    private final OpenCl cl;
    private final long queue;
    private final long[] kernels;
    private final int[] threads;

    /** It must not refer to the program, or that would never be unreachable. */
    private record Release(OpenCl cl, long program, List<Long> kernels) implements Runnable {
        @Override
        public void run() {
            kernels.forEach(kernel -> cl.call("clReleaseKernel", kernel));
            cl.call("clReleaseProgram", program);
        }
    }

    OpenClProgram(OpenCl cl, long device, long context, long queue, String source, int phases) {
        this.cl = cl;
        this.queue = queue;
        kernels = new long[phases];
        threads = new int[phases];
        try (Arena arena = Arena.ofConfined()) {
            long program = cl.create(
                    "clCreateProgramWithSource",
                    context,
                    1,
                    arena.allocateFrom(ValueLayout.ADDRESS, arena.allocateFrom(source)),
                    0L);
            List<Long> made = new CopyOnWriteArrayList<>();
            CLEANER.register(this, new Release(cl, program, made));
            int status = cl.driver()
                    .status("clBuildProgram", program, 0, 0L, arena.allocateFrom(OpenClSource.OPTIONS), 0L, 0L);
            if (status == Status.BUILD_PROGRAM_FAILURE) {
                String log = cl.ask("clGetProgramBuildInfo", program, device, BUILD_LOG)
                        .text();
                throw new IsomerException(
                        Reason.UNSUPPORTED,
                        "the OpenCL driver could not compile a kernel: "
                                + log.substring(0, Math.min(log.length(), LOG_CHARACTERS)));
            }
            Status.check("clBuildProgram", status);
            for (int phase = 0; phase < phases; phase++) {
                kernels[phase] = cl.create("clCreateKernel", program, arena.allocateFrom(Signature.entry(phase)));
                made.add(kernels[phase]);
                threads[phase] =
                        (int) cl.ask("clGetKernelWorkGroupInfo", kernels[phase], device, KERNEL_WORK_GROUP_SIZE)
                                .number();
            }
        } finally {
            Reference.reachabilityFence(this);
        }
    }

    @Override
    public int threads(int phase) {
        return threads[phase];
    }

    /** Synchronized, because a kernel holds its arguments until it is enqueued. */
    @Override
    public synchronized void launch(int phase, long blocks, int[] sides, List<Device.Memory> buffers, long[] scalars) {
        try (Arena arena = Arena.ofConfined()) {
            OpenClBuffer.using(buffers, handles -> {
                MemorySegment value = arena.allocate(ValueLayout.JAVA_LONG);
                for (int i = 0; i < handles.length + scalars.length; i++) {
                    value.set(ValueLayout.JAVA_LONG, 0, i < handles.length ? handles[i] : scalars[i - handles.length]);
                    cl.call("clSetKernelArg", kernels[phase], i, value.byteSize(), value);
                }
                MemorySegment grid = arena.allocateFrom(ValueLayout.JAVA_LONG, blocks * sides[0], sides[1], sides[2]);
                MemorySegment block = arena.allocateFrom(ValueLayout.JAVA_LONG, sides[0], sides[1], sides[2]);
                cl.call("clEnqueueNDRangeKernel", queue, kernels[phase], 3, 0L, grid, block, 0, 0L, 0L);
            });
        } finally {
            Reference.reachabilityFence(this);
        }
    }
}
