package dev.isomer.dist;

import java.io.IOException;
import java.io.PrintWriter;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.junit.jupiter.api.extension.AnnotatedElementContext;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.io.TempDirFactory;
import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;
import org.junit.platform.launcher.listeners.SummaryGeneratingListener;
import org.junit.platform.launcher.listeners.TestExecutionSummary;

/** Runs the test classes that its arguments name, in a JVM that Maven cannot start. A skip is a failure. */
final class WindowsTestRunner {
    private WindowsTestRunner() {}

    /** The JDK's temporary names come from a SecureRandom, whose seeding lists the network's interfaces and crashes Wine 8. */
    static final class NumberedFolders implements TempDirFactory {
        private static final AtomicInteger MADE = new AtomicInteger();

        @Override
        public Path createTempDirectory(AnnotatedElementContext element, ExtensionContext extension)
                throws IOException {
            return Files.createDirectory(
                    Path.of("temporary-" + MADE.incrementAndGet()).toAbsolutePath());
        }
    }

    public static void main(String[] classes) {
        SummaryGeneratingListener listener = new SummaryGeneratingListener();
        LauncherFactory.create()
                .execute(
                        LauncherDiscoveryRequestBuilder.request()
                                .configurationParameter(
                                        TempDir.DEFAULT_FACTORY_PROPERTY_NAME, NumberedFolders.class.getName())
                                .selectors(Stream.of(classes)
                                        .map(DiscoverySelectors::selectClass)
                                        .toList())
                                .build(),
                        listener);
        TestExecutionSummary summary = listener.getSummary();
        PrintWriter out = new PrintWriter(System.out, true, StandardCharsets.UTF_8);
        summary.printFailuresTo(out, 20);
        long passed = summary.getTestsSucceededCount();
        out.println(passed + " of " + summary.getTestsFoundCount() + " passed on " + System.getProperty("os.name"));
        System.exit(
                passed > 0
                                && passed == summary.getTestsFoundCount()
                                && summary.getContainersSucceededCount() == summary.getContainersFoundCount()
                        ? 0
                        : 1);
    }
}
