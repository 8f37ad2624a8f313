package dev.isomer.text.jinja;

import java.util.LinkedHashMap;
import java.util.Map;

/** The one mutable value, through which a loop's body passes results out. */
final class Namespace {
    final Map<Object, Object> attributes = new LinkedHashMap<>();

    void set(Object name, Object value) {
        if (name instanceof String text && text.startsWith("_")) {
            throw TemplateError.invalid("a namespace's attribute may not start with '_', as '" + text + "' does");
        }
        attributes.put(name, value);
    }
}
