/* The registers of a phaze device. Offsets are in bytes; access aligned 32-bit words. */
#ifndef PHAZE_REGISTERS_H
#define PHAZE_REGISTERS_H

#define PHAZE_MAGIC_VALUE 0x50485a01u

/* 0x50485a01: `PHZ` and the version of this register map. */
#define PHAZE_MAGIC 0x000u

/* The width of an event. */
#define PHAZE_EVENT_BITS 0x004u

/* The width of the user's tag. */
#define PHAZE_TAG_BITS 0x008u

/* The width of a decision. */
#define PHAZE_DECISION_BITS 0x00cu

/* How many copies of the map there are: 1 or 2. */
#define PHAZE_MAP_COPIES 0x010u

/* Cycles from the input register to the decision register. */
#define PHAZE_LATENCY 0x014u

/* The trigger's clock, in kHz. */
#define PHAZE_CLOCK_KHZ 0x018u

/* How many events may be sent before their results are taken. */
#define PHAZE_RESULT_DEPTH 0x01cu

/* The build identity. A map fits only the build that it was made for. */
#define PHAZE_IDENTITY 0x020u
#define PHAZE_IDENTITY_WORDS 8u

/* The state of the map and the stream. */
#define PHAZE_STATUS 0x040u
#define PHAZE_STATUS_MAP_ENABLED 0x1u /* A map is answering. While this is low, every event is a miss. */
#define PHAZE_STATUS_STANDBY_FULL 0x2u /* The last word of the standby copy was the last one written, so a switch will be taken. */
#define PHAZE_STATUS_STREAM_BUSY 0x4u /* An event or a result is still in the stream. */
#define PHAZE_STATUS_BUSY 0x8u /* A switch or a latch is under way. Only an IPbus access ever ends before this is low. */

/* Actions. They have taken effect when `BUSY` is low. */
#define PHAZE_COMMAND 0x044u
#define PHAZE_COMMAND_SWITCH_MAP 0x1u /* Makes the standby copy and its label the running ones, in one cycle. */
#define PHAZE_COMMAND_DISABLE_MAP 0x2u /* Stops answering from the map. The label stays. */
#define PHAZE_COMMAND_LATCH_COUNTERS 0x4u /* Copies all counts, as of one cycle, to the counter registers. */
#define PHAZE_COMMAND_REWIND_MISSES 0x8u /* Moves `MISS_DATA` back to the oldest kept miss. */
#define PHAZE_COMMAND_RELEASE_MISSES 0x10u /* Frees the misses that were read in full. */

/* Unless it is 0, the decision of every miss, in place of the map's fallback. */
#define PHAZE_DEFAULT_DECISION 0x048u

/* 1 repairs single flips in the running map in the background. */
#define PHAZE_SCRUB 0x04cu

/* 1 discards the results and any half-sent event in the DMA streams. */
#define PHAZE_FLUSH 0x050u

/* 1 makes `MAP_DATA` read the running copy, and 0 the standby copy. */
#define PHAZE_MAP_READ_RUNNING 0x054u

/* Moves `MAP_DATA` to the start of this word of the map, or of its pair. */
#define PHAZE_MAP_INDEX 0x058u

/* The map's words, in 32-bit parts from the lowest; those of up to 16 bits in pairs, the even one in bits 0 to 15. */
#define PHAZE_MAP_DATA 0x05cu

/* Keeps one miss in this many. 0 keeps none. */
#define PHAZE_MISS_PRESCALE 0x060u

/* How many misses are kept. */
#define PHAZE_MISS_COUNT 0x064u

/* The kept misses, oldest first: each is the event with its tag above it, in 32-bit parts, lowest first. */
#define PHAZE_MISS_DATA 0x068u

/* The capacity of one copy of the map. */
#define PHAZE_MAP_SLOTS 0x06cu

/* Reads 1. A shell that reads 0 here has no `BUSY` bit and no register from here to `MAP_DIGEST`. */
#define PHAZE_REVISION 0x070u

/* How a code finds its slot: 0 by Goldilocks and a cuckoo map, 1 by Rabin and a cuckoo map, 2 directly. */
#define PHAZE_MAP_SCHEME 0x074u

/* 1 in a shard's shell, the only kind that has `SHARD_BITS` and `SHARD_INDEX`. */
#define PHAZE_IS_SHARD 0x078u

/* How many bits of a code tell the fallback of a miss; 0 if the map has none. */
#define PHAZE_MAP_FALLBACK_BITS 0x07cu

/* Ends a packet of results after this many. With 0, each result has the `tlast` of its event. */
#define PHAZE_PACKET_RESULTS 0x080u

/* 1 keeps answers out of the counters and the miss buffer. */
#define PHAZE_TESTING 0x084u

/* The host sets this when the device has answered the test events rightly. */
#define PHAZE_TESTED 0x088u

/* The map is split between 2 to this power devices. */
#define PHAZE_SHARD_BITS 0x08cu

/* Which of them this is. The events of the others stay out of its counters and its miss buffer. */
#define PHAZE_SHARD_INDEX 0x090u

/* The number of scores. */
#define PHAZE_SCORE_COUNT 0x094u

/* The width of each. */
#define PHAZE_SCORE_BITS 0x098u

/* The digest of the running map; zero before the first load. */
#define PHAZE_MAP_DIGEST 0x100u
#define PHAZE_MAP_DIGEST_WORDS 8u

/* The commitment to its full model; zero if it is uncertified. */
#define PHAZE_COMMITMENT 0x120u
#define PHAZE_COMMITMENT_WORDS 8u

/* The digest of its certificate; zero if it is uncertified. */
#define PHAZE_CERTIFICATE 0x140u
#define PHAZE_CERTIFICATE_WORDS 8u

/* The digest of its decision rule; zero if the host did not say. */
#define PHAZE_RULE 0x160u
#define PHAZE_RULE_WORDS 8u

/* `MAP_DIGEST` after the next switch. */
#define PHAZE_STANDBY_MAP_DIGEST 0x180u
#define PHAZE_STANDBY_MAP_DIGEST_WORDS 8u

/* `COMMITMENT` after the next switch. */
#define PHAZE_STANDBY_COMMITMENT 0x1a0u
#define PHAZE_STANDBY_COMMITMENT_WORDS 8u

/* `CERTIFICATE` after the next switch. */
#define PHAZE_STANDBY_CERTIFICATE 0x1c0u
#define PHAZE_STANDBY_CERTIFICATE_WORDS 8u

/* `RULE` after the next switch. */
#define PHAZE_STANDBY_RULE 0x1e0u
#define PHAZE_STANDBY_RULE_WORDS 8u

/* Clock cycles. */
#define PHAZE_CYCLES 0x200u
#define PHAZE_CYCLES_WORDS 2u

/* Events answered. */
#define PHAZE_EVENTS 0x208u
#define PHAZE_EVENTS_WORDS 2u

/* Hits. */
#define PHAZE_HITS 0x210u
#define PHAZE_HITS_WORDS 2u

/* Misses. */
#define PHAZE_MISSES 0x218u
#define PHAZE_MISSES_WORDS 2u

/* Events with an input at a limit of its format. */
#define PHAZE_SATURATIONS 0x220u
#define PHAZE_SATURATIONS_WORDS 2u

/* Look-ups that corrected a single flip. */
#define PHAZE_CORRECTED 0x228u
#define PHAZE_CORRECTED_WORDS 2u

/* Events that met flipped bits beyond correction, and so missed. */
#define PHAZE_UNCORRECTABLE 0x230u
#define PHAZE_UNCORRECTABLE_WORDS 2u

/* Words that the scrubber repaired. */
#define PHAZE_SCRUB_REPAIRS 0x238u
#define PHAZE_SCRUB_REPAIRS_WORDS 2u

/* Times that the scrubber passed a word that it could not repair. Load the map again. */
#define PHAZE_SCRUB_FAILURES 0x240u
#define PHAZE_SCRUB_FAILURES_WORDS 2u

/* Misses that passed the prescale and found the buffer full. */
#define PHAZE_MISSES_DROPPED 0x248u
#define PHAZE_MISSES_DROPPED_WORDS 2u

/* For each decision bit, the answers that set it, misses included. */
#define PHAZE_DECISION_COUNTS 0x300u
#define PHAZE_DECISION_COUNTS_WORDS 64u

/* In a result record. The event's fingerprint. */
#define PHAZE_RESULT_FINGERPRINT_SHIFT 0u
#define PHAZE_RESULT_FINGERPRINT_BITS 64u

/* In a result record. The decision in its lowest `DECISION_BITS`. Above them are the bits of the scores beyond 24, if there are any. */
#define PHAZE_RESULT_DECISION_SHIFT 64u
#define PHAZE_RESULT_DECISION_BITS 32u

/* In a result record. The map knew the fingerprint. */
#define PHAZE_RESULT_HIT_SHIFT 96u
#define PHAZE_RESULT_HIT_BITS 1u

/* In a result record. It did not. */
#define PHAZE_RESULT_MISS_SHIFT 97u
#define PHAZE_RESULT_MISS_BITS 1u

/* In a result record. An input sat at a limit of its format. */
#define PHAZE_RESULT_SATURATED_SHIFT 98u
#define PHAZE_RESULT_SATURATED_BITS 1u

/* In a result record. A word that was read had one flipped bit. */
#define PHAZE_RESULT_CORRECTED_SHIFT 99u
#define PHAZE_RESULT_CORRECTED_BITS 1u

/* In a result record. A word of the map had two, or a word of a neuron's table had one. The event is a miss. */
#define PHAZE_RESULT_UNCORRECTABLE_SHIFT 100u
#define PHAZE_RESULT_UNCORRECTABLE_BITS 1u

/* In a result record. Zero. */
#define PHAZE_RESULT_RESERVED_SHIFT 101u
#define PHAZE_RESULT_RESERVED_BITS 3u

/* In a result record. The scores side by side, the first lowest. */
#define PHAZE_RESULT_SCORES_SHIFT 104u
#define PHAZE_RESULT_SCORES_BITS 24u

#endif
