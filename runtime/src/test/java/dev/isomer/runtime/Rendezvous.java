package dev.isomer.runtime;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;

/** Holds chunks until all have started, which forces each onto a thread of its own. */
final class Rendezvous {
    private final CountDownLatch absent;

    Rendezvous(int parties) {
        absent = new CountDownLatch(parties);
    }

    void meet() throws InterruptedException {
        absent.countDown();
        assertThat(absent.await(30, TimeUnit.SECONDS)).as("all parties arrived").isTrue();
    }

    /** Returns once {@code thread} is parked with no time limit. The test's own timeout bounds the wait. */
    static void awaitParked(Thread thread) throws InterruptedException {
        while (thread.getState() != Thread.State.WAITING) {
            Thread.sleep(1);
        }
    }
}
