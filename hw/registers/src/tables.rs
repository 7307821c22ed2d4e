//! The description as a C header, a uHAL address table and a page of the manual.

use crate::{Kind, MAGIC_VALUE, REGISTERS, Register, result};

/// A C header with each register's byte offset and size, and each field's place.
pub fn c_header() -> String {
    let mut text =
        String::from("/* The registers of a phaze device. Offsets are in bytes; access aligned 32-bit words. */\n");
    text += &format!(
        "#ifndef PHAZE_REGISTERS_H\n#define PHAZE_REGISTERS_H\n\n#define PHAZE_MAGIC_VALUE {MAGIC_VALUE:#x}u\n"
    );
    for register in REGISTERS {
        let Register { name, words, doc, .. } = register;
        text += &format!("\n/* {doc} */\n#define PHAZE_{name} {:#05x}u\n", register.offset());
        if *words > 1 {
            text += &format!("#define PHAZE_{name}_WORDS {words}u\n");
        }
        for field in register.fields {
            text += &format!("#define PHAZE_{name}_{} {:#x}u /* {} */\n", field.name, field.mask(), field.doc);
        }
    }
    for field in result::FIELDS {
        text += &format!("\n/* In a result record. {} */\n", field.doc);
        text += &format!("#define PHAZE_RESULT_{}_SHIFT {}u\n", field.name, field.shift);
        text += &format!("#define PHAZE_RESULT_{}_BITS {}u\n", field.name, field.bits);
    }
    text + "\n#endif\n"
}

/// The uHAL address table of the IPbus slave. Addresses count words.
pub fn uhal_table() -> String {
    let mut text = String::from("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
    text += &format!("<node id=\"phaze\" fwinfo=\"endpoint;width={}\">\n", crate::ADDRESS_BITS);
    for register in REGISTERS {
        let permission = format!("permission=\"{}\"", access(register));
        let mode = match (register.kind, register.words) {
            // uHAL refuses a transfer longer than a port's size, so this one holds the largest map.
            (Kind::Port { .. }, _) => " mode=\"port\" size=\"0x2000000\"".into(),
            (_, 1) => String::new(),
            (_, words) => format!(" mode=\"block\" size=\"{words}\""),
        };
        let (id, address, doc) = (register.name.to_lowercase(), register.address, register.doc);
        text += &format!("  <node id=\"{id}\" address=\"{address:#04x}\"{mode} {permission} description=\"{doc}\"");
        if register.fields.is_empty() {
            text += "/>\n";
            continue;
        }
        text += ">\n";
        // uHAL writes a masked node by reading it first, which it refuses without read permission.
        let permission = if register.writable() { "rw" } else { "r" };
        for field in register.fields {
            let (id, mask, doc) = (field.name.to_lowercase(), field.mask(), field.doc);
            text += &format!(
                "    <node id=\"{id}\" mask=\"{mask:#x}\" permission=\"{permission}\" description=\"{doc}\"/>\n"
            );
        }
        text += "  </node>\n";
    }
    text + "</node>\n"
}

/// The registers and the result record as Markdown tables.
pub fn markdown() -> String {
    let mut text = String::from("| Byte offset | Name | Words | Access | Meaning |\n|---|---|---|---|---|\n");
    for register in REGISTERS {
        let Register { name, words, doc, .. } = register;
        let initial = match register.kind {
            Kind::Setting { initial, .. } => format!(" Starts at {initial}."),
            _ => String::new(),
        };
        text +=
            &format!("| {:#05x} | `{name}` | {words} | {} | {doc}{initial} |\n", register.offset(), access(register));
        for field in register.fields {
            text += &format!("| | bit {}, `{}` | | | {} |\n", field.shift, field.name, field.doc);
        }
    }
    text += "\n## Result record\n\n| Lowest bit | Bits | Name | Meaning |\n|---|---|---|---|\n";
    for field in result::FIELDS {
        text += &format!("| {} | {} | `{}` | {} |\n", field.shift, field.bits, field.name, field.doc);
    }
    text
}

fn access(register: &Register) -> &'static str {
    match (register.readable(), register.writable()) {
        (true, true) => "rw",
        (true, false) => "r",
        (false, _) => "w",
    }
}
