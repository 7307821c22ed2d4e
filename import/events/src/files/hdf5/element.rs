//! The fields of a dataset's elements.
//!
//! Numbers of the usual kinds are read as they are stored. The library converts all others, such as
//! integers of 12 bits.

#![allow(unsafe_code)]

use std::{ffi::OsStr, os::unix::ffi::OsStrExt};

use hdf5_metno::Datatype;
use hdf5_metno_sys::h5t::{self, H5T_class_t::*, H5T_order_t::*};

use super::library::{c_string, call, class, is_varying_text, make, take_text};
use crate::Result;
use crate::files::array::{self, Field, Kind};
use crate::table::check_size;

/// The most axes of an array in an element.
const MAX_RANK: usize = 32;

/// An element as it is read into memory.
pub struct Element {
    pub datatype: Datatype,
    pub fields: Vec<Field>,
}

impl Element {
    /// The element that stands for the `stored` one; none if that holds neither numbers nor text.
    pub fn of(stored: &Datatype, name: Option<&str>) -> Result<Option<Self>> {
        let base = || Ok::<_, crate::Error>(make!(Datatype, h5t::H5Tget_super, stored.id()));
        let plain = |datatype: Datatype, kind| {
            let big_endian = order(&datatype) == H5T_ORDER_BE;
            let field = Field { name: name.map(Into::into), kind, offset: 0, size: datatype.size(), big_endian };
            Some(Self { datatype, fields: vec![field] })
        };
        Ok(match class(stored) {
            H5T_INTEGER | H5T_FLOAT | H5T_BITFIELD | H5T_ENUM => {
                let number = if class(stored) == H5T_ENUM { base()? } else { stored.clone() };
                match (usual_kind(&number)?, class(&number)) {
                    (Some(kind), _) => plain(stored.clone(), kind),
                    (None, H5T_BITFIELD) => None,
                    (None, H5T_INTEGER) if precision(&number) < 64 => {
                        plain(Datatype::from_type::<i64>()?, Kind::Signed)
                    }
                    (None, _) => plain(Datatype::from_type::<f64>()?, Kind::Float),
                }
            }
            H5T_STRING if !is_varying_text(stored)? => plain(stored.clone(), Kind::Bytes),
            H5T_ARRAY => Self::of(&base()?, name)?.map(|inner| inner.repeated(stored)).transpose()?,
            H5T_COMPOUND => Self::compound(stored)?,
            _ => None,
        })
    }

    /// An array of this element, of the shape of the `stored` one.
    fn repeated(self, stored: &Datatype) -> Result<Self> {
        let mut shape = [0; MAX_RANK + 1];
        let rank = call!(h5t::H5Tget_array_dims2, stored.id(), shape.as_mut_ptr());
        let count = shape[..rank as usize].iter().fold(1u64, |count, &length| count.saturating_mul(length));
        check_size(0, count.saturating_mul(self.fields.len() as u64))?;
        Ok(Self {
            datatype: make!(Datatype, h5t::H5Tarray_create2, self.datatype.id(), rank as u32, shape.as_ptr()),
            fields: array::repeated(&self.fields, count as usize, self.datatype.size()),
        })
    }

    /// The members that can be read, one after another.
    fn compound(stored: &Datatype) -> Result<Option<Self>> {
        let (mut members, mut fields, mut size) = (Vec::new(), Vec::new(), 0);
        for index in 0..call!(h5t::H5Tget_nmembers, stored.id()) as u32 {
            // SAFETY: the index is a member's.
            let stored_name = take_text(unsafe { h5t::H5Tget_member_name(stored.id(), index) });
            let name = String::from_utf8_lossy(&stored_name).into_owned();
            match Self::of(&make!(Datatype, h5t::H5Tget_member_type, stored.id(), index), Some(&name))? {
                Some(Self { datatype, fields: inner }) => {
                    fields.extend(inner.into_iter().map(|field| Field { offset: size + field.offset, ..field }));
                    let offset = size;
                    size += datatype.size();
                    members.push((c_string(OsStr::from_bytes(&stored_name))?, offset, datatype));
                }
                None => {
                    fields.push(Field { name: Some(name), kind: Kind::Other, offset: 0, size: 0, big_endian: false })
                }
            }
            check_size(0, fields.len() as u64)?;
        }
        if members.is_empty() {
            return Ok(None);
        }
        let datatype = make!(Datatype, h5t::H5Tcreate, H5T_COMPOUND, size);
        for (name, offset, member) in members {
            call!(h5t::H5Tinsert, datatype.id(), name.as_ptr(), offset, member.id());
        }
        Ok(Some(Self { datatype, fields }))
    }
}

fn order(number: &Datatype) -> h5t::H5T_order_t {
    // SAFETY: the id is a datatype's.
    unsafe { h5t::H5Tget_order(number.id()) }
}

fn precision(number: &Datatype) -> usize {
    // SAFETY: the id is a datatype's.
    unsafe { h5t::H5Tget_precision(number.id()) }
}

/// The kind of a `number` that fills its bytes in a way that [`Field`] knows.
fn usual_kind(number: &Datatype) -> Result<Option<Kind>> {
    let (id, bits) = (number.id(), 8 * number.size());
    // PyTables stores a truth as one bit of a byte.
    if class(number) == H5T_BITFIELD && bits == 8 {
        return Ok(Some(Kind::Unsigned));
    }
    if precision(number) != bits
        || ![8, 16, 32, 64].contains(&bits)
        || ![H5T_ORDER_LE, H5T_ORDER_BE].contains(&order(number))
    {
        return Ok(None);
    }
    if class(number) != H5T_FLOAT {
        // SAFETY: the id is an integer type's.
        let signed = class(number) == H5T_INTEGER && unsafe { h5t::H5Tget_sign(id) } == h5t::H5T_SGN_2;
        return Ok(Some(if signed { Kind::Signed } else { Kind::Unsigned }));
    }
    let [mut sign, mut exponent, mut exponent_bits, mut fraction, mut fraction_bits] = [0; 5];
    call!(h5t::H5Tget_fields, id, &mut sign, &mut exponent, &mut exponent_bits, &mut fraction, &mut fraction_bits);
    // SAFETY: the id is a float type's.
    let (bias, norm) = unsafe { (h5t::H5Tget_ebias(id), h5t::H5Tget_norm(id)) };
    let as_ieee = (sign, exponent + exponent_bits, fraction, fraction_bits) == (bits - 1, sign, 0, exponent);
    Ok(match (bits, exponent_bits, bias) {
        _ if !as_ieee || norm != h5t::H5T_NORM_IMPLIED => None,
        (16, 5, 15) | (32, 8, 127) | (64, 11, 1023) => Some(Kind::Float),
        (16, 8, 127) => Some(Kind::BrainFloat),
        _ => None,
    })
}
