// The part of Node-API that the probe calls. It is ABI-stable, so no Node.js headers are needed.
#pragma once

#include <uv.h>

#include <cstddef>
#include <cstdint>

#pragma GCC visibility push(default)
extern "C" {

using napi_env = struct napi_env__*;
using napi_value = struct napi_value__*;
using napi_ref = struct napi_ref__*;
using napi_handle_scope = struct napi_handle_scope__*;
using napi_callback_info = struct napi_callback_info__*;
using napi_async_cleanup_hook_handle = struct napi_async_cleanup_hook_handle__*;
using napi_callback = napi_value (*)(napi_env, napi_callback_info);
using napi_async_cleanup_hook = void (*)(napi_async_cleanup_hook_handle, void*);

enum napi_status : int { napi_ok = 0 };
enum napi_valuetype : int {
  napi_undefined = 0,
  napi_number = 3,
  napi_object = 6,
  napi_function = 7
};
enum napi_typedarray_type : int {
  napi_int8_array = 0,
  napi_uint8_array = 1,
  napi_float64_array = 8
};

napi_status napi_open_handle_scope(napi_env, napi_handle_scope*);
napi_status napi_close_handle_scope(napi_env, napi_handle_scope);
napi_status napi_create_reference(napi_env, napi_value, std::uint32_t count, napi_ref*);
napi_status napi_delete_reference(napi_env, napi_ref);
napi_status napi_get_reference_value(napi_env, napi_ref, napi_value*);

napi_status napi_typeof(napi_env, napi_value, napi_valuetype*);
napi_status napi_get_boolean(napi_env, bool, napi_value*);
napi_status napi_get_value_bool(napi_env, napi_value, bool*);
napi_status napi_create_double(napi_env, double, napi_value*);
napi_status napi_get_value_double(napi_env, napi_value, double*);
napi_status napi_create_string_utf8(napi_env, const char*, std::size_t, napi_value*);
napi_status napi_get_value_string_utf8(napi_env, napi_value, char*, std::size_t, std::size_t*);
napi_status napi_create_arraybuffer(napi_env, std::size_t, void** data, napi_value*);
napi_status napi_get_arraybuffer_info(napi_env, napi_value, void** data, std::size_t*);
napi_status napi_get_typedarray_info(napi_env, napi_value, napi_typedarray_type*,
                                     std::size_t* length, void** data, napi_value* buffer,
                                     std::size_t* offset);
napi_status napi_get_named_property(napi_env, napi_value, const char*, napi_value*);
napi_status napi_set_named_property(napi_env, napi_value, const char*, napi_value);

napi_status napi_create_function(napi_env, const char* name, std::size_t, napi_callback, void*,
                                 napi_value*);
napi_status napi_get_cb_info(napi_env, napi_callback_info, std::size_t* count, napi_value*,
                             napi_value* receiver, void** data);
napi_status napi_get_element(napi_env, napi_value array, std::uint32_t index, napi_value*);
napi_status napi_set_element(napi_env, napi_value array, std::uint32_t index, napi_value);
napi_status napi_get_undefined(napi_env, napi_value*);
napi_status napi_call_function(napi_env, napi_value receiver, napi_value, std::size_t count,
                               const napi_value*, napi_value*);

napi_status napi_get_uv_event_loop(napi_env, uv_loop_t**);
napi_status napi_add_async_cleanup_hook(napi_env, napi_async_cleanup_hook, void*,
                                        napi_async_cleanup_hook_handle*);
napi_status napi_remove_async_cleanup_hook(napi_async_cleanup_hook_handle);

}  // extern "C"
#pragma GCC visibility pop
