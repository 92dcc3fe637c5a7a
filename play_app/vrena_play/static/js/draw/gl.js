// Thin wrappers around WebGL: shader programs and meshes.

const HEADER = `#version 300 es
precision highp float;
precision highp sampler3D;
uniform mat4 view, projection;
uniform vec3 eye;
const vec3 HAZE = vec3(0.035, 0.05, 0.1);
vec3 toLinear(vec3 colour) { return pow(colour, vec3(2.2)); }
vec3 toScreen(vec3 light) {
  vec3 shade = sqrt(1.0 - exp(-1.7 * light));
  return mix(shade, smoothstep(0.0, 1.0, shade), 0.55);
}
`;

export class Program {
  constructor(gl, vertexSource, fragmentSource) {
    this.gl = gl;
    this.handle = gl.createProgram();
    this.setters = new Map();
    for (const [kind, source] of [
      [gl.VERTEX_SHADER, vertexSource],
      [gl.FRAGMENT_SHADER, fragmentSource],
    ]) {
      const shader = gl.createShader(kind);
      gl.shaderSource(shader, HEADER + source);
      gl.compileShader(shader);
      if (!gl.getShaderParameter(shader, gl.COMPILE_STATUS)) throw new Error(gl.getShaderInfoLog(shader));
      gl.attachShader(this.handle, shader);
    }
    gl.linkProgram(this.handle);
    if (!gl.getProgramParameter(this.handle, gl.LINK_STATUS))
      throw new Error(gl.getProgramInfoLog(this.handle));
    for (let index = 0; index < gl.getProgramParameter(this.handle, gl.ACTIVE_UNIFORMS); index++) {
      const { name, type } = gl.getActiveUniform(this.handle, index);
      this.setters.set(name.replace("[0]", ""), setter(gl, type, gl.getUniformLocation(this.handle, name)));
    }
  }

  /** Values for which the shaders have no uniform are passed over. */
  use(uniforms) {
    this.gl.useProgram(this.handle);
    for (const name in uniforms) this.setters.get(name)?.(uniforms[name]);
  }
}

function setter(gl, type, place) {
  return {
    [gl.FLOAT]: (value) => gl.uniform1f(place, value),
    [gl.FLOAT_VEC3]: (value) => gl.uniform3fv(place, value),
    [gl.FLOAT_VEC4]: (value) => gl.uniform4fv(place, value),
    [gl.FLOAT_MAT4]: (value) => gl.uniformMatrix4fv(place, false, value),
  }[type];
}

/** Triangles, whose every corner is `attributes` vectors of three floats. */
export class Mesh {
  constructor(gl, floats, attributes) {
    this.gl = gl;
    this.handle = gl.createVertexArray();
    this.corners = floats.length / (3 * attributes);
    gl.bindVertexArray(this.handle);
    gl.bindBuffer(gl.ARRAY_BUFFER, gl.createBuffer());
    gl.bufferData(gl.ARRAY_BUFFER, new Float32Array(floats), gl.STATIC_DRAW);
    for (let attribute = 0; attribute < attributes; attribute++) {
      gl.enableVertexAttribArray(attribute);
      gl.vertexAttribPointer(attribute, 3, gl.FLOAT, false, 12 * attributes, 12 * attribute);
    }
  }

  draw() {
    this.gl.bindVertexArray(this.handle);
    this.gl.drawArrays(this.gl.TRIANGLES, 0, this.corners);
  }
}

/** For shaders that make their own corners from `gl_VertexID`. */
export function drawBare(gl, mode, corners) {
  gl.bindVertexArray(null);
  gl.drawArrays(mode, 0, corners);
}
