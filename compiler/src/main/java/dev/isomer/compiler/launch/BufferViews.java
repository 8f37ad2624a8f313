package dev.isomer.compiler.launch;

import java.lang.foreign.MemorySegment;
import java.lang.ref.Reference;
import java.lang.ref.ReferenceQueue;
import java.lang.ref.WeakReference;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Remembers the memory of direct buffers such as {@code asFloatBuffer()} returns. The JDK does not tell whether such a view
 * is of a mapped file, so each is taken for one. A segment is known by its scope, which its slices share.
 */
public final class BufferViews {
    private static final Set<Key> SCOPES = ConcurrentHashMap.newKeySet();
    private static final ReferenceQueue<MemorySegment.Scope> DROPPED = new ReferenceQueue<>();

    /** Compares by identity, since the scopes of two views of one buffer are equal and are collected apart. */
    private static final class Key extends WeakReference<MemorySegment.Scope> {
        private final int hash;

        Key(MemorySegment.Scope scope, @Nullable ReferenceQueue<MemorySegment.Scope> queue) {
            super(scope, queue);
            hash = System.identityHashCode(scope);
        }

        @Override
        public boolean equals(Object other) {
            return other instanceof Key that && hash == that.hash && refersTo(that.get());
        }

        @Override
        public int hashCode() {
            return hash;
        }
    }

    private BufferViews() {}

    public static void add(MemorySegment view) {
        for (Reference<?> key = DROPPED.poll(); key != null; key = DROPPED.poll()) {
            SCOPES.remove(key);
        }
        SCOPES.add(new Key(view.scope(), DROPPED));
    }

    static boolean contains(MemorySegment memory) {
        return !SCOPES.isEmpty() && SCOPES.contains(new Key(memory.scope(), null));
    }
}
