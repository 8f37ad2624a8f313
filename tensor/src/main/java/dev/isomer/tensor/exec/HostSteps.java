package dev.isomer.tensor.exec;

import dev.isomer.runtime.IsomerException;
import dev.isomer.runtime.Reason;
import dev.isomer.runtime.task.TaskGraph;
import dev.isomer.tensor.Graph;
import dev.isomer.tensor.memory.Contents;
import dev.isomer.tensor.memory.View;
import dev.isomer.tensor.passes.KernelNode;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.List;
import java.util.function.BooleanSupplier;
import java.util.function.LongConsumer;
import java.util.function.LongSupplier;

/** The steps of a program that its caller takes: ops in Java, and the decisions of conditionals and loops. */
record HostSteps(Session session, BooleanSupplier closing) {
    private void requireRunning(KernelNode node) {
        if (closing.getAsBoolean()) {
            throw new IsomerException(Reason.CANCELLED, "the program was closed before " + node.name() + " ran");
        } else if (Thread.currentThread().isInterrupted() || TaskGraph.stopping()) {
            throw new IsomerException(
                    Reason.CANCELLED, "the program's caller was interrupted or stopped before " + node.name() + " ran");
        }
    }

    void runJava(KernelNode node, Graph.JavaOp code) {
        requireRunning(node);
        for (View input : node.reads()) {
            session.download(node.name(), input);
        }
        View result = node.writes().getFirst();
        session.device().writeOnHost(node.name(), result, session.sink(), () -> {
            try {
                code.run(session.tracedSchedule(), List.copyOf(node.reads()), result);
            } catch (RuntimeException unchecked) {
                throw unchecked;
            } catch (Exception checked) {
                if (checked instanceof InterruptedException) {
                    Thread.currentThread().interrupt();
                }
                throw new IsomerException(Reason.BODY_FAILED, "the op " + node.name() + " failed: " + checked, checked);
            }
        });
    }

    /** Returns what reads the integer that a marker decides by. */
    LongSupplier scalar(KernelNode marker) {
        View scalar = marker.reads().getFirst();
        long[] value = {0};
        Runnable read = Contents.visitor(scalar, bits -> value[0] = bits);
        return () -> {
            session.download(marker.name(), scalar);
            read.run();
            return value[0];
        };
    }

    /** Returns what starts a trip of a loop, given its number. */
    LongConsumer tripStarter(KernelNode loop) {
        View index = loop.writes().getFirst();
        MemorySegment memory = index.segment();
        return trip -> {
            requireRunning(loop);
            if (trip > Integer.MAX_VALUE) {
                throw new IsomerException(Reason.TOO_LONG, loop.name() + " has made 2^31 trips, which is the limit");
            }
            memory.set(ValueLayout.JAVA_INT, 0, (int) trip);
            session.upload(loop.name(), index);
        };
    }
}
