package dev.isomer.tensor.exec;

import dev.isomer.tensor.passes.HostStep;
import dev.isomer.tensor.passes.KernelNode;
import dev.isomer.tensor.sizes.Size;
import java.util.ArrayList;
import java.util.List;
import java.util.function.LongConsumer;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Turns a binding's nodes into code that runs them: a task graph for each stretch of kernels, and the host's steps between those. */
final class RunBuilder {
    private final SizedGraph graph;
    private final NodeKernels kernels;
    private final InPlaceTensors inPlace;
    private final HostSteps host;
    private final Supplier<KernelQueue> queues;

    /** The node to take next. */
    private int next;

    RunBuilder(
            SizedGraph graph,
            NodeKernels kernels,
            InPlaceTensors inPlace,
            HostSteps host,
            Supplier<KernelQueue> queues) {
        this.graph = graph;
        this.kernels = kernels;
        this.inPlace = inPlace;
        this.host = host;
        this.queues = queues;
    }

    /** Returns what runs the nodes up to the marker that ends their body, or up to the end of the graph. */
    Runnable body() {
        List<Runnable> steps = new ArrayList<>();
        while (true) {
            KernelQueue queue = stretch();
            if (queue != null) {
                steps.add(queue.freeze());
            }
            HostStep step = next < graph.count() ? graph.entry(next).node().step() : HostStep.Marker.END;
            if (step instanceof HostStep.Marker marker && marker != HostStep.Marker.IF) {
                return () -> {
                    for (int i = 0; i < steps.size(); i++) {
                        steps.get(i).run();
                    }
                };
            }
            int number = next++;
            steps.add(step == null ? () -> inPlace.run(number) : step(graph.node(number), step));
        }
    }

    /** Takes the kernels that can share a task graph, if any come next. */
    private @Nullable KernelQueue stretch() {
        KernelQueue queue = null;
        for (; next < graph.count(); next++) {
            if (!graph.runs(next)) {
                continue;
            } else if (graph.entry(next).call() < 0 || inPlace.has(next)) {
                break;
            }
            queue = queue == null ? queues.get() : queue;
            queue.add(next, kernels.launch(next));
        }
        return queue;
    }

    private Runnable step(KernelNode node, HostStep step) {
        return switch (step) {
            case HostStep.RunJava java -> () -> host.runJava(node, java.body());
            case HostStep.BeginLoop loop -> loop(node, loop.trips());
            case HostStep.Marker _ -> conditional(node);
        };
    }

    private Runnable conditional(KernelNode begin) {
        LongSupplier predicate = host.scalar(begin);
        Runnable then = body();
        next++;
        Runnable otherwise = body();
        next++;
        return () -> (predicate.getAsLong() != 0 ? then : otherwise).run();
    }

    private Runnable loop(KernelNode begin, @Nullable Size size) {
        long fixed = size == null ? 0 : graph.value(size);
        LongSupplier trips = size == null ? host.scalar(begin) : () -> fixed;
        LongConsumer start = host.tripStarter(begin);
        Runnable first = body();
        KernelNode marker = graph.node(next++);
        boolean tested = marker.step() == HostStep.Marker.WHILE;
        LongSupplier condition = tested ? host.scalar(marker) : () -> 1;
        Runnable rest = tested ? body() : () -> {};
        next += tested ? 1 : 0;
        return () -> {
            for (long trip = 0, count = trips.getAsLong(); trip < count; trip++) {
                start.accept(trip);
                first.run();
                if (condition.getAsLong() == 0) {
                    return;
                }
                rest.run();
            }
        };
    }
}
