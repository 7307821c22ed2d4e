<?xml version="1.0" encoding="UTF-8"?>
<node id="phaze" fwinfo="endpoint;width=8">
  <node id="magic" address="0x00" permission="r" description="0x50485a01: `PHZ` and the version of this register map."/>
  <node id="event_bits" address="0x01" permission="r" description="The width of an event."/>
  <node id="tag_bits" address="0x02" permission="r" description="The width of the user's tag."/>
  <node id="decision_bits" address="0x03" permission="r" description="The width of a decision."/>
  <node id="map_copies" address="0x04" permission="r" description="How many copies of the map there are: 1 or 2."/>
  <node id="latency" address="0x05" permission="r" description="Cycles from the input register to the decision register."/>
  <node id="clock_khz" address="0x06" permission="r" description="The trigger's clock, in kHz."/>
  <node id="result_depth" address="0x07" permission="r" description="How many events may be sent before their results are taken."/>
  <node id="identity" address="0x08" mode="block" size="8" permission="r" description="The build identity. A map fits only the build that it was made for."/>
  <node id="status" address="0x10" permission="r" description="The state of the map and the stream.">
    <node id="map_enabled" mask="0x1" permission="r" description="A map is answering. While this is low, every event is a miss."/>
    <node id="standby_full" mask="0x2" permission="r" description="The last word of the standby copy was the last one written, so a switch will be taken."/>
    <node id="stream_busy" mask="0x4" permission="r" description="An event or a result is still in the stream."/>
    <node id="busy" mask="0x8" permission="r" description="A switch or a latch is under way. Only an IPbus access ever ends before this is low."/>
  </node>
  <node id="command" address="0x11" permission="w" description="Actions. They have taken effect when `BUSY` is low.">
    <node id="switch_map" mask="0x1" permission="rw" description="Makes the standby copy and its label the running ones, in one cycle."/>
    <node id="disable_map" mask="0x2" permission="rw" description="Stops answering from the map. The label stays."/>
    <node id="latch_counters" mask="0x4" permission="rw" description="Copies all counts, as of one cycle, to the counter registers."/>
    <node id="rewind_misses" mask="0x8" permission="rw" description="Moves `MISS_DATA` back to the oldest kept miss."/>
    <node id="release_misses" mask="0x10" permission="rw" description="Frees the misses that were read in full."/>
  </node>
  <node id="default_decision" address="0x12" permission="rw" description="Unless it is 0, the decision of every miss, in place of the map's fallback."/>
  <node id="scrub" address="0x13" permission="rw" description="1 repairs single flips in the running map in the background."/>
  <node id="flush" address="0x14" permission="rw" description="1 discards the results and any half-sent event in the DMA streams."/>
  <node id="map_read_running" address="0x15" permission="rw" description="1 makes `MAP_DATA` read the running copy, and 0 the standby copy."/>
  <node id="map_index" address="0x16" permission="w" description="Moves `MAP_DATA` to the start of this word of the map, or of its pair."/>
  <node id="map_data" address="0x17" mode="port" size="0x2000000" permission="rw" description="The map's words, in 32-bit parts from the lowest; those of up to 16 bits in pairs, the even one in bits 0 to 15."/>
  <node id="miss_prescale" address="0x18" permission="rw" description="Keeps one miss in this many. 0 keeps none."/>
  <node id="miss_count" address="0x19" permission="r" description="How many misses are kept."/>
  <node id="miss_data" address="0x1a" mode="port" size="0x2000000" permission="r" description="The kept misses, oldest first: each is the event with its tag above it, in 32-bit parts, lowest first."/>
  <node id="map_slots" address="0x1b" permission="r" description="The capacity of one copy of the map."/>
  <node id="revision" address="0x1c" permission="r" description="Reads 1. A shell that reads 0 here has no `BUSY` bit and no register from here to `MAP_DIGEST`."/>
  <node id="map_scheme" address="0x1d" permission="r" description="How a code finds its slot: 0 by Goldilocks and a cuckoo map, 1 by Rabin and a cuckoo map, 2 directly."/>
  <node id="is_shard" address="0x1e" permission="r" description="1 in a shard's shell, the only kind that has `SHARD_BITS` and `SHARD_INDEX`."/>
  <node id="map_fallback_bits" address="0x1f" permission="r" description="How many bits of a code tell the fallback of a miss; 0 if the map has none."/>
  <node id="packet_results" address="0x20" permission="rw" description="Ends a packet of results after this many. With 0, each result has the `tlast` of its event."/>
  <node id="testing" address="0x21" permission="rw" description="1 keeps answers out of the counters and the miss buffer."/>
  <node id="tested" address="0x22" permission="rw" description="The host sets this when the device has answered the test events rightly."/>
  <node id="shard_bits" address="0x23" permission="rw" description="The map is split between 2 to this power devices."/>
  <node id="shard_index" address="0x24" permission="rw" description="Which of them this is. The events of the others stay out of its counters and its miss buffer."/>
  <node id="score_count" address="0x25" permission="r" description="The number of scores."/>
  <node id="score_bits" address="0x26" permission="r" description="The width of each."/>
  <node id="map_digest" address="0x40" mode="block" size="8" permission="r" description="The digest of the running map; zero before the first load."/>
  <node id="commitment" address="0x48" mode="block" size="8" permission="r" description="The commitment to its full model; zero if it is uncertified."/>
  <node id="certificate" address="0x50" mode="block" size="8" permission="r" description="The digest of its certificate; zero if it is uncertified."/>
  <node id="rule" address="0x58" mode="block" size="8" permission="r" description="The digest of its decision rule; zero if the host did not say."/>
  <node id="standby_map_digest" address="0x60" mode="block" size="8" permission="rw" description="`MAP_DIGEST` after the next switch."/>
  <node id="standby_commitment" address="0x68" mode="block" size="8" permission="rw" description="`COMMITMENT` after the next switch."/>
  <node id="standby_certificate" address="0x70" mode="block" size="8" permission="rw" description="`CERTIFICATE` after the next switch."/>
  <node id="standby_rule" address="0x78" mode="block" size="8" permission="rw" description="`RULE` after the next switch."/>
  <node id="cycles" address="0x80" mode="block" size="2" permission="r" description="Clock cycles."/>
  <node id="events" address="0x82" mode="block" size="2" permission="r" description="Events answered."/>
  <node id="hits" address="0x84" mode="block" size="2" permission="r" description="Hits."/>
  <node id="misses" address="0x86" mode="block" size="2" permission="r" description="Misses."/>
  <node id="saturations" address="0x88" mode="block" size="2" permission="r" description="Events with an input at a limit of its format."/>
  <node id="corrected" address="0x8a" mode="block" size="2" permission="r" description="Look-ups that corrected a single flip."/>
  <node id="uncorrectable" address="0x8c" mode="block" size="2" permission="r" description="Events that met flipped bits beyond correction, and so missed."/>
  <node id="scrub_repairs" address="0x8e" mode="block" size="2" permission="r" description="Words that the scrubber repaired."/>
  <node id="scrub_failures" address="0x90" mode="block" size="2" permission="r" description="Times that the scrubber passed a word that it could not repair. Load the map again."/>
  <node id="misses_dropped" address="0x92" mode="block" size="2" permission="r" description="Misses that passed the prescale and found the buffer full."/>
  <node id="decision_counts" address="0xc0" mode="block" size="64" permission="r" description="For each decision bit, the answers that set it, misses included."/>
</node>
