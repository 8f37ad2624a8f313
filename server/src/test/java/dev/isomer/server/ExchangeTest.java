package dev.isomer.server;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.lang.reflect.Proxy;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.eclipse.jetty.http.HttpFields;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Response;
import org.eclipse.jetty.util.Callback;
import org.junit.jupiter.api.Test;

/** On a real socket the system's buffers would first accept megabytes, which earn a client a minute. */
class ExchangeTest {
    /** Returns a part of Jetty whose client takes 100 ms to accept each write. */
    private static <T> T slow(Class<T> type) {
        return type.cast(Proxy.newProxyInstance(
                type.getClassLoader(), new Class<?>[] {type}, (_, method, arguments) -> switch (method.getName()) {
                    case "getHeaders" -> HttpFields.build();
                    case "getBeginNanoTime" -> System.nanoTime();
                    case "isCommitted" -> true;
                    case "write" -> {
                        CompletableFuture.delayedExecutor(100, TimeUnit.MILLISECONDS)
                                .execute(((Callback) arguments[2])::succeeded);
                        yield null;
                    }
                    default -> slow(method.getReturnType());
                }));
    }

    @Test
    void aClientThatReadsSlowlyButNeverStallsIsDropped() {
        ServerSettings settings = new ServerSettings(
                InetSocketAddress.createUnresolved("localhost", 0),
                null,
                1,
                1,
                1,
                1,
                1,
                Duration.ofMillis(500),
                null,
                false);
        Exchange exchange =
                new Exchange(slow(Request.class), slow(Response.class), settings, new MemoryBudget(1).new Claim());
        assertThatThrownBy(() -> {
                    for (int i = 0; i < 100; i++) {
                        exchange.event(Map.of());
                        exchange.flushEvents();
                    }
                })
                .hasMessageContaining("reads too slowly");
    }
}
