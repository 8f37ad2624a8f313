package dev.isomer.cli;

import dev.isomer.runtime.TraceEvent;
import dev.isomer.runtime.TraceSink;
import dev.isomer.runtime.task.Recording;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;

/** A sink that passes events on to another, and records task graphs only on request, so that other runs go untraced. */
final class RunRecorder implements TraceSink {
    private final TraceSink next;
    private final Queue<Recording> recordings = new ConcurrentLinkedQueue<>();
    private volatile boolean recording;

    RunRecorder(TraceSink next) {
        this.next = next;
    }

    /** Returns what the workers did during {@code run}. */
    List<Recording.Execution> record(Runnable run) {
        recordings.clear();
        recording = true;
        try {
            run.run();
        } finally {
            recording = false;
        }
        List<Recording.Execution> executions = new ArrayList<>();
        recordings.forEach(each -> executions.addAll(each.executions()));
        return executions;
    }

    @Override
    public void accept(TraceEvent event) {
        if (recording && event instanceof Recording run) {
            recordings.add(run);
        }
        if (next.enabled()) {
            next.accept(event);
        }
    }

    @Override
    public boolean enabled() {
        return recording || next.enabled();
    }
}
