package dev.isomer.server;

/**
 * A model with the names that a request may call it by.
 *
 * @param id the name that is listed and answered with
 * @param alias the name that it was loaded by
 */
public record ServedModel<T>(String id, String alias, T model) {
    boolean isCalled(String name) {
        return name.equals(id) || name.equals(alias);
    }
}
