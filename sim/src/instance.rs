//! One running copy of a compiled design. All unsafe code of the simulator is here.
#![allow(unsafe_code)]

use std::{
    ffi::{CString, c_char, c_void},
    io,
    path::Path,
};

use libloading::Library;

use crate::Error;

/// A port of an [`Instance`].
#[derive(Clone, Copy, Debug)]
pub struct Port(usize);

/// A Verilated design. Values are little-endian, and must not be wider than their port.
pub struct Instance {
    model: *mut c_void,
    ports: Vec<(String, *mut [u8])>,
    eval: unsafe extern "C" fn(*mut c_void),
    delete: unsafe extern "C" fn(*mut c_void),
}

// SAFETY: the model is reached only through this value, and has its own single-threaded context.
unsafe impl Send for Instance {}

impl Instance {
    pub(crate) fn load(library: &Path, ports: &[String], wave: Option<&Path>) -> Result<Self, Error> {
        let wave_name =
            CString::new(wave.map_or(&[][..], |path| path.as_os_str().as_encoded_bytes())).map_err(io::Error::other)?;
        // SAFETY: the library was built from shim.cpp, which has these signatures and one port for
        // each name. It is never unloaded, since Verilator leaves thread-local destructors behind.
        unsafe {
            let library: &Library = Box::leak(Box::new(Library::new(library)?));
            let new = library.get::<unsafe extern "C" fn(*const c_char) -> *mut c_void>(b"phaze_new")?;
            let port = library.get::<unsafe extern "C" fn(*mut c_void, usize, *mut usize) -> *mut u8>(b"phaze_port")?;
            let (eval, delete) = (*library.get(b"phaze_eval")?, *library.get(b"phaze_delete")?);
            let model = new(wave_name.as_ptr());
            if model.is_null() {
                return Err(io::Error::other(format!("cannot write the waveform {wave_name:?}")).into());
            }
            let locate = |(index, name): (usize, &String)| {
                let mut bytes = 0;
                let address = port(model, index, &mut bytes);
                (name.clone(), std::ptr::slice_from_raw_parts_mut(address, bytes))
            };
            Ok(Self { model, ports: ports.iter().enumerate().map(locate).collect(), eval, delete })
        }
    }

    /// The port called `name`.
    ///
    /// # Panics
    /// If the [`Design`](crate::Design) did not list it.
    pub fn port(&self, name: &str) -> Port {
        Port(
            self.ports.iter().position(|(port, _)| port == name).unwrap_or_else(|| panic!("no port {name} was listed")),
        )
    }

    /// A port's storage: 1, 2, 4 or 8 bytes, or a multiple of 4.
    pub fn bytes(&self, port: Port) -> &[u8] {
        // SAFETY: the storage lives as long as the model, which changes it only under `&mut self`.
        unsafe { &*self.ports[port.0].1 }
    }

    /// A port's storage, to drive it.
    pub fn bytes_mut(&mut self, port: Port) -> &mut [u8] {
        // SAFETY: as in `bytes`, and `&mut self` excludes every other reference.
        unsafe { &mut *self.ports[port.0].1 }
    }

    /// The low 128 bits of a port.
    pub fn get(&self, port: Port) -> u128 {
        self.bytes(port).iter().take(16).rev().fold(0, |value, &byte| (value << 8) | u128::from(byte))
    }

    /// Drives the low 128 bits of a port.
    pub fn set(&mut self, port: Port, value: u128) {
        self.bytes_mut(port).iter_mut().zip(value.to_le_bytes()).for_each(|(byte, new)| *byte = new);
    }

    /// Lets the design settle after its inputs changed.
    pub fn eval(&mut self) {
        // SAFETY: the model is live.
        unsafe { (self.eval)(self.model) }
    }

    /// Settles with `clock` low, then gives it a rising edge.
    pub fn tick(&mut self, clock: Port) {
        for level in [0, 1] {
            self.set(clock, level);
            self.eval();
        }
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        // SAFETY: the model is live, and is not used again.
        unsafe { (self.delete)(self.model) }
    }
}
