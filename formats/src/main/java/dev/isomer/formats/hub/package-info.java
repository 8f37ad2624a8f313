/**
 * Finds a model's files on disk or on the Hugging Face hub. {@link dev.isomer.formats.hub.ModelFiles} is the way in. A
 * {@code HubRepository} pins one commit and answers from the {@code RepositoryCache}, which has the layout of
 * huggingface_hub. Only on a miss does it create a {@code HubClient}, so a cached model loads no HTTP class. A {@code
 * Download} gives a file its final name only after its size and hash have been checked. No answer depends on the state of
 * the network: what is not known throws.
 */
package dev.isomer.formats.hub;
