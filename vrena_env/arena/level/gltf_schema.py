"""The parts of a glTF 2.0 document that a level needs."""

from typing import Annotated, Any, Literal

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, NonNegativeInt, field_validator
from pydantic.alias_generators import to_camel

from vrena_env.arena.level.scene import MOST_NODES
from vrena_env.storage.documents import Item, Many

_Parts = Annotated[Many[Item], Field(max_length=MOST_NODES)]
Index = NonNegativeInt
Vector = tuple[float, float, float]


class Part(BaseModel):
    """Any object in the document. Keys that no field names are passed over."""

    model_config = ConfigDict(frozen=True, alias_generator=to_camel, allow_inf_nan=False)

    name: str | None = None
    extras: dict[str, Any] = Field(default_factory=dict)

    @field_validator("extras", mode="before")
    @classmethod
    def _properties_only(cls, extras: object) -> object:
        return extras if isinstance(extras, dict) else {}


class Buffer(Part):
    uri: str | None = None


class ByteRange(Part):
    buffer: Index
    byte_offset: NonNegativeInt = 0
    byte_length: NonNegativeInt


class Meshopt(ByteRange):
    byte_stride: int = Field(gt=0, le=256)
    count: int = Field(gt=0)
    mode: Literal["ATTRIBUTES", "TRIANGLES", "INDICES"]
    filter: Literal["NONE", "OCTAHEDRAL", "QUATERNION", "EXPONENTIAL", "COLOR"] = "NONE"


class BufferViewExtensions(Part):
    meshopt: Meshopt | None = Field(
        default=None, validation_alias=AliasChoices("EXT_meshopt_compression", "KHR_meshopt_compression")
    )


class BufferView(ByteRange):
    byte_stride: int | None = Field(default=None, ge=0, le=252)
    extensions: BufferViewExtensions = BufferViewExtensions()


class SparseValues(Part):
    buffer_view: Index
    byte_offset: NonNegativeInt = 0


class SparseIndices(SparseValues):
    component_type: Literal[5121, 5123, 5125]


class Sparse(Part):
    count: NonNegativeInt
    indices: SparseIndices
    values: SparseValues


class Accessor(Part):
    buffer_view: Index | None = None
    byte_offset: NonNegativeInt = 0
    component_type: Literal[5120, 5121, 5122, 5123, 5125, 5126]
    normalized: bool = False
    count: NonNegativeInt
    type: str
    sparse: Sparse | None = None


class Image(Part):
    uri: str | None = None
    buffer_view: Index | None = None


class Texture(Part):
    source: Index | None = None
    extensions: dict[str, dict[str, Any]] = Field(default_factory=dict)


class TextureTransform(Part):
    offset: tuple[float, float] = (0, 0)
    rotation: float = 0
    scale: tuple[float, float] = (1, 1)


class TextureExtensions(Part):
    transform: TextureTransform = Field(default=TextureTransform(), alias="KHR_texture_transform")


class TextureUse(Part):
    index: Index
    tex_coord: Index = 0
    extensions: TextureExtensions = TextureExtensions()


class BaseColour(Part):
    base_color_factor: Many[float] = Field(default=[1, 1, 1, 1], min_length=3, max_length=4)
    base_color_texture: TextureUse | None = None


class Material(Part):
    pbr_metallic_roughness: BaseColour = BaseColour()


class Draco(Part):
    buffer_view: Index
    attributes: dict[str, Index]
    """The number that the compressed mesh gives to each attribute."""


class PrimitiveExtensions(Part):
    draco: Draco | None = Field(default=None, alias="KHR_draco_mesh_compression")


class Primitive(Part):
    attributes: dict[str, Index]
    indices: Index | None = None
    material: Index | None = None
    mode: int = Field(default=4, ge=0, le=6)
    extensions: PrimitiveExtensions = PrimitiveExtensions()

    @property
    def corner_accessor(self) -> int:
        """The accessor that has a value for each corner."""
        return self.attributes["POSITION"] if self.indices is None else self.indices


class Mesh(Part):
    primitives: Many[Primitive] = Field(default_factory=list)


class Instancing(Part):
    attributes: dict[str, Index]


class Visibility(Part):
    visible: bool = True


class NodeExtensions(Part):
    instancing: Instancing = Field(default=Instancing(attributes={}), alias="EXT_mesh_gpu_instancing")
    visibility: Visibility = Field(default=Visibility(), alias="KHR_node_visibility")
    light: Part | None = Field(default=None, alias="KHR_lights_punctual")


class GltfNode(Part):
    children: Many[Index] = Field(default_factory=list)
    mesh: Index | None = None
    camera: Index | None = None
    matrix: Many[float] | None = Field(default=None, min_length=16, max_length=16)
    translation: Vector = (0, 0, 0)
    rotation: tuple[float, float, float, float] = (0, 0, 0, 1)
    scale: Vector = (1, 1, 1)
    extensions: NodeExtensions = NodeExtensions()


class GltfScene(Part):
    nodes: Many[Index] = Field(default_factory=list)


class Asset(Part):
    version: str


class Header(Part):
    """What decides whether the rest can be read."""

    asset: Asset
    extensions_required: Many[str] = Field(default_factory=list)


class Document(Header):
    scene: Index = 0
    scenes: _Parts[GltfScene] = Field(default_factory=list)
    nodes: _Parts[GltfNode] = Field(default_factory=list)
    meshes: _Parts[Mesh] = Field(default_factory=list)
    materials: _Parts[Material] = Field(default_factory=list)
    textures: _Parts[Texture] = Field(default_factory=list)
    images: _Parts[Image] = Field(default_factory=list)
    accessors: Many[Accessor] = Field(default_factory=list)
    buffer_views: Many[BufferView] = Field(default_factory=list)
    buffers: _Parts[Buffer] = Field(default_factory=list)
