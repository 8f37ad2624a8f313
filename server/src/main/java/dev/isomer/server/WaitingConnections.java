package dev.isomer.server;

import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.SequencedMap;
import org.eclipse.jetty.io.Connection;
import org.eclipse.jetty.util.thread.Scheduler;

/**
 * The connections that have yet to deliver a whole request. It bounds their number, and the time for their headers, which an
 * idle timeout does not: each byte starts that again. Past the number the oldest is closed, so a new client always gets in.
 */
final class WaitingConnections implements Connection.Listener {
    private static final Scheduler.Task NO_DEADLINE = () -> false;

    private final Scheduler scheduler;
    private final Duration headerTime;
    private final int most;

    /** Guarded by this. The one that has waited longest is first. */
    private final SequencedMap<Connection, Scheduler.Task> deadlines = new LinkedHashMap<>();

    WaitingConnections(Scheduler scheduler, Duration headerTime, int most) {
        this.scheduler = scheduler;
        this.headerTime = headerTime;
        this.most = most;
    }

    @Override
    public void onOpened(Connection connection) {
        expectHeaders(connection);
    }

    @Override
    public void onClosed(Connection connection) {
        remove(connection);
    }

    void expectHeaders(Connection connection) {
        add(connection, scheduler.schedule(() -> close(connection), headerTime));
    }

    /** Lifts the deadline, since an {@link Upload} has its own. */
    void expectBody(Connection connection) {
        add(connection, NO_DEADLINE);
    }

    private void add(Connection connection, Scheduler.Task deadline) {
        Connection oldest;
        synchronized (this) {
            remove(connection);
            deadlines.put(connection, deadline);
            if (!connection.getEndPoint().isOpen()) {
                remove(connection);
            }
            if (deadlines.size() <= most) {
                return;
            }
            oldest = deadlines.firstEntry().getKey();
            remove(oldest);
        }
        close(oldest);
    }

    synchronized void remove(Connection connection) {
        Scheduler.Task deadline = deadlines.remove(connection);
        if (deadline != null) {
            deadline.cancel();
        }
    }

    private static void close(Connection connection) {
        connection.getEndPoint().close();
    }
}
