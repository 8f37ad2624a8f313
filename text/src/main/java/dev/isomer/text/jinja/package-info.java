/**
 * A Jinja interpreter for chat templates, set up as {@code transformers} sets up Jinja2. {@link
 * dev.isomer.text.jinja.Template} is the way in: the lexer and the parsers build a tree of records, and the evaluator
 * walks it over copies of the caller's values, so a template reaches no Java object. Templates come from strangers, and
 * every operation whose cost they control is charged to a budget. A template is rendered before a model's first token,
 * so dispatch is by {@code instanceof} and string switches: pattern switches and lambdas spin classes on first use.
 */
package dev.isomer.text.jinja;
