.bus_request(bus_request), .bus_write(bus_write), .bus_address(bus_address),
      .bus_write_data(bus_write_data), .bus_done(bus_done), .bus_read_data(bus_read_data)
